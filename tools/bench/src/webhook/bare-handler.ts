// The smallest program that can answer an AdmissionReview. Its arguments are a port, a certificate and a key.
import { createServer } from 'node:https';

const [port, cert, key] = process.argv.slice(2);

const server = createServer({ cert, key }, (request, response) => {
  const chunks: Buffer[] = [];
  request.on('data', (chunk: Buffer) => chunks.push(chunk));
  request.on('end', () => {
    const review = JSON.parse(Buffer.concat(chunks).toString()) as {
      apiVersion: string;
      request: { uid: string };
    };
    const answer = { uid: review.request.uid, allowed: true };
    response.setHeader('content-type', 'application/json');
    response.end(
      JSON.stringify({ apiVersion: review.apiVersion, kind: 'AdmissionReview', response: answer }),
    );
  });
});
// Its connections must stay open while the other contender is measured.
server.keepAliveTimeout = 0;
server.listen(Number(port), '127.0.0.1', () => console.log('ready'));
