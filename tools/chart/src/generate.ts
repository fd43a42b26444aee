import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { GENERATED } from './generated-files.ts';
import { CHART } from './helm.ts';

for (const [path, content] of Object.entries(GENERATED)) await writeFile(join(CHART, path), await content());
