// Usage: own-network-process.ts PART SETTINGS. Runs a part of the benchmark, and prints its results as JSON.
import { PARTS } from '../parts.ts';
import type { Settings } from '../scenarios/scenario.ts';
import type { IsolatedPart } from './own-network.ts';

const [name, settings = ''] = process.argv.slice(2);
const { inThisNetwork } = PARTS.find((part) => part.name === name) as IsolatedPart;
const results = await inThisNetwork.run(JSON.parse(settings) as Settings, new AbortController().signal);
console.log(JSON.stringify(results));
