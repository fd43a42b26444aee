import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.apache.uniffle.client.impl.grpc.CoordinatorGrpcClient;
import org.apache.uniffle.client.impl.grpc.ShuffleServerGrpcClient;
import org.apache.uniffle.client.request.RssAppHeartBeatRequest;
import org.apache.uniffle.client.request.RssGetInMemoryShuffleDataRequest;
import org.apache.uniffle.client.request.RssGetShuffleAssignmentsRequest;
import org.apache.uniffle.client.request.RssRegisterShuffleRequest;
import org.apache.uniffle.client.request.RssSendShuffleDataRequest;
import org.apache.uniffle.client.request.RssUnregisterShuffleByAppIdRequest;
import org.apache.uniffle.client.response.ClientResponse;
import org.apache.uniffle.common.PartitionRange;
import org.apache.uniffle.common.ShuffleBlockInfo;
import org.apache.uniffle.common.ShuffleServerInfo;
import org.apache.uniffle.common.rpc.StatusCode;
import org.apache.uniffle.common.util.ChecksumUtils;

/**
 * Usage: java Application.java ID QUORUM [ONLY_ON_IP]
 *
 * <p>Writes blocks to each assigned server and keeps them alive. On the input line "finish" it reads them
 * back and unregisters. It needs only jars/server, so it runs against any distribution.
 */
public class Application {
  static final int SHUFFLE = 0, PARTITION = 0, BLOCKS = 16, BLOCK_BYTES = 64 * 1024;

  public static void main(String[] args) {
    try {
      run(args[0], args[1].split(","), args.length > 2 ? args[2] : null);
      System.exit(0);
    } catch (Throwable error) {
      error.printStackTrace();
      // The RPC threads would keep the process alive.
      System.exit(1);
    }
  }

  static void run(String id, String[] quorum, String onlyOn) throws Exception {
    var heartbeats = Executors.newScheduledThreadPool(4);
    var shares = new ArrayList<Share>();
    for (var server : assignment(id, quorum)) {
      if (onlyOn != null && !onlyOn.equals(server.getHost())) continue;
      var share = new Share(id, server);
      share.register();
      heartbeats.scheduleWithFixedDelay(share::heartbeat, 0, 250, TimeUnit.MILLISECONDS);
      share.write();
      shares.add(share);
      report("holding " + server.getId());
    }
    report("ready");

    if (!"finish".equals(new BufferedReader(new InputStreamReader(System.in)).readLine())) return;
    for (var share : shares) if (!share.isIntact()) report("lost " + share.server.getId());
    heartbeats.shutdown();
    heartbeats.awaitTermination(10, TimeUnit.SECONDS);
    for (var share : shares) share.unregister();
    report("finished");
  }

  /** Asks for more partitions than a test has servers, so that each eligible server gets one. */
  static Set<ShuffleServerInfo> assignment(String id, String[] quorum) {
    var request = new RssGetShuffleAssignmentsRequest(id, SHUFFLE, 64, 1, 1, Set.of("ss_v5"));
    for (var address : quorum) {
      int colon = address.lastIndexOf(':');
      try {
        int port = Integer.parseInt(address.substring(colon + 1));
        var response = new CoordinatorGrpcClient(address.substring(0, colon), port).getShuffleAssignments(request);
        check(response);
        return response.getServerToPartitionRanges().keySet();
      } catch (RuntimeException error) {
        System.err.println(address + " gave no assignment: " + error);
      }
    }
    return Set.of();
  }

  /** Marked, because Uniffle's own log may go to the same stream. */
  static void report(String line) {
    System.out.println("application: " + line);
  }

  static void check(ClientResponse response) {
    if (response.getStatusCode() != StatusCode.SUCCESS)
      throw new IllegalStateException(response.getStatusCode() + ": " + response.getMessage());
  }

  /** The application's data on one server. It is small enough to stay in that server's memory. */
  static class Share {
    final String id;
    final ShuffleServerInfo server;
    final ShuffleServerGrpcClient client;

    Share(String id, ShuffleServerInfo server) {
      this.id = id;
      this.server = server;
      this.client = new ShuffleServerGrpcClient(server.getHost(), server.getGrpcPort());
    }

    byte[] content(long block) {
      var bytes = new byte[BLOCK_BYTES];
      new Random((id + server.getId() + block).hashCode()).nextBytes(bytes);
      return bytes;
    }

    void register() {
      var ranges = List.of(new PartitionRange(PARTITION, PARTITION));
      check(client.registerShuffle(new RssRegisterShuffleRequest(id, SHUFFLE, ranges, "")));
    }

    void write() {
      var blocks = new ArrayList<ShuffleBlockInfo>();
      for (long block = 1; block <= BLOCKS; block++) {
        byte[] bytes = content(block);
        long crc = ChecksumUtils.getCrc32(bytes);
        blocks.add(
            new ShuffleBlockInfo(SHUFFLE, PARTITION, block, BLOCK_BYTES, crc, bytes, List.of(server), BLOCK_BYTES, 0, 0));
      }
      check(client.sendShuffleData(new RssSendShuffleDataRequest(id, 3, 1000, Map.of(SHUFFLE, Map.of(PARTITION, blocks)))));
    }

    void heartbeat() {
      try {
        client.sendHeartBeat(new RssAppHeartBeatRequest(id, 2000));
      } catch (RuntimeException error) {
        // A server that has gone shows when the blocks are read back.
      }
    }

    boolean isIntact() {
      try {
        var response =
            client.getInMemoryShuffleData(
                new RssGetInMemoryShuffleDataRequest(id, SHUFFLE, PARTITION, -1, 2 * BLOCKS * BLOCK_BYTES, null));
        ByteBuffer data = response.getData().nioByteBuffer();
        long matching =
            response.getBufferSegments().stream()
                .filter(segment -> {
                  var read = data.duplicate().position(segment.getOffset()).limit(segment.getOffset() + segment.getLength());
                  return read.equals(ByteBuffer.wrap(content(segment.getBlockId())));
                })
                .map(segment -> segment.getBlockId())
                .distinct()
                .count();
        return matching == BLOCKS;
      } catch (RuntimeException error) {
        System.err.println("Could not read from " + server.getId() + ": " + error);
        return false;
      }
    }

    void unregister() {
      try {
        client.unregisterShuffleByAppId(new RssUnregisterShuffleByAppIdRequest(id, 10));
      } catch (RuntimeException error) {
        // Its loss has been reported already.
      }
    }
  }
}
