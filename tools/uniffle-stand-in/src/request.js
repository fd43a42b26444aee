// Usage: request.js METHOD URL
// Prints the reply as JSON, for a caller in another network namespace.
import { request } from 'node:http';
import { text } from 'node:stream/consumers';

const [method, url] = process.argv.slice(2);

request(url, { method, agent: false }, async (response) => {
  console.log(JSON.stringify({ status: response.statusCode, body: await text(response) }));
})
  .on('error', ({ message }) => {
    console.error(message);
    process.exitCode = 1;
  })
  .end();
