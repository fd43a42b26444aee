// Usage: registry.js FOLDER PORT
// The read-only part of the OCI distribution API, over what `ImageStore` has written.
import { createReadStream, existsSync, readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { pipeline } from 'node:stream';

const [folder, port] = process.argv.slice(2);

function find(target) {
  const { pathname, searchParams } = new URL(target, 'http://localhost');
  const [, path, reference] = /^\/v2\/(.+)\/(?:manifests|blobs)\/([^/]+)$/.exec(pathname);
  // containerd names the image's registry host in `ns`. Other clients put it first in the path.
  const repository = searchParams.has('ns') ? `${searchParams.get('ns')}/${path}` : path;
  // A custom image has an entry for each tag. A stand-in has one entry for all tags.
  const entry = (name) => join(folder, 'repositories', encodeURIComponent(name));
  const digest = reference.startsWith('sha256:')
    ? reference
    : readFileSync([`${repository}:${reference}`, repository].map(entry).find(existsSync), 'utf8');
  const file = join(folder, 'blobs', digest);
  return { digest, file, size: statSync(file).size };
}

createServer((request, response) => {
  if (request.url === '/v2/') return response.end();
  let blob;
  try {
    blob = find(request.url);
  } catch {
    return response.writeHead(404).end();
  }
  response.writeHead(200, {
    'content-type': request.url.includes('/manifests/')
      ? 'application/vnd.oci.image.manifest.v1+json'
      : 'application/octet-stream',
    'content-length': blob.size,
    'docker-content-digest': blob.digest,
  });
  return pipeline(createReadStream(blob.file), response, () => undefined);
}).listen(Number(port), '127.0.0.1');
