/** @deprecated Use `classifyByIndex`. */
export { groupByIndex } from '@muster/labels';
