// @muster/crd-schema/records: the two formats of the annotation `muster/record`.
export { type ParsedRecord, RECORD_ANNOTATION, type RecordFormat, type RecordHeader } from '@muster/labels';
export { formatRanges, parseRanges } from './annotations/index-ranges.ts';
export * from './annotations/shuffle-record.ts';
export * from './annotations/training-record.ts';
