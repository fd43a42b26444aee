import { serveTestFiles } from './server.ts';

let lockCount = 0;

await serveTestFiles({
  async call(name, args) {
    if (name === 'lockCount') return lockCount;
    if (name === 'types') return args.map((arg) => arg?.constructor.name);
    throw new Error('No such call');
  },
  onLockCount: (count) => void (lockCount = count),
});
