// Usage: relay.js FROM TO, each a loopback port or the path of a Unix socket.
// A socket file is visible in every network namespace, so one relay on each side of it
// connects two namespaces that have no route between them.
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';

const [from, to] = process.argv
  .slice(2)
  .map((end) => (/^\d+$/.test(end) ? { host: '127.0.0.1', port: Number(end) } : { path: end }));
const options = { allowHalfOpen: true, noDelay: true };

createServer(options, (caller) => {
  const callee = connect({ ...to, ...options });
  const endBoth = (error) => error && [caller, callee].forEach((socket) => socket.destroy());
  pipeline(caller, callee, endBoth);
  pipeline(callee, caller, endBoth);
}).listen(from);
