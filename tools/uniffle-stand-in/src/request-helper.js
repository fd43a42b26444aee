// Makes HTTP requests for a parent process that is in another network namespace, and ends when the parent disconnects.
// It receives `{ id, method, url }` over Node's IPC channel, and answers `{ id, reply }` or `{ id, error }`.
import { request } from 'node:http';
import { text } from 'node:stream/consumers';

/** The address of a deleted pod does not refuse a connection: it never answers. */
const CONNECT_LIMIT_MS = 10_000;
/** The kernel accepts connections even for a process that is short of CPU time, but its answer can take much longer. */
const ANSWER_LIMIT_MS = 60_000;

function send(method, url) {
  return new Promise((resolve, reject) => {
    const sent = request(url, { method, agent: false, timeout: CONNECT_LIMIT_MS }, (response) => {
      text(response).then((body) => resolve({ status: response.statusCode, body }), reject);
    });
    // A timeout that is set here applies only once the connection is made.
    sent.setTimeout(ANSWER_LIMIT_MS, () => {
      const problem = sent.socket?.connecting
        ? `no connection within ${CONNECT_LIMIT_MS / 1000} s`
        : `no answer within ${ANSWER_LIMIT_MS / 1000} s`;
      sent.destroy(new Error(problem));
    });
    sent.on('error', reject).end();
  });
}

process.on('disconnect', () => process.exit());
process.on('message', ({ id, method, url }) => {
  send(method, url).then(
    (reply) => process.send({ id, reply }),
    ({ message }) => process.send({ id, error: `${method} ${url} failed: ${message}` }),
  );
});
