import type { LoggedError } from './logged-error.ts';
import { head } from './truncate.ts';

/** `findError` returns no longer text or file, so this only bounds the time spent on an error from elsewhere. */
const MAX_INPUT_LENGTH = 500;
/** A long message is cut at a place that depends on the widths of the numbers in it, so its end is not compared. */
const COMPARED_LENGTH = 300;

/** What differs between two occurrences of one bug. Earlier patterns contain what later ones would match a part of. */
const VARIABLE_PARTS = [
  // Identifiers and pointers
  /\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b|\b0x[\da-f]+\b|\b(?=\d{0,63}[a-f])[\da-f]{12,64}\b/gi,
  // Dates and times, also as Unix time and in glog's form
  /(?<!\d)\d{4}[-/]\d\d[-/]\d\d(?:[T_ /-]\d\d[:-]\d\d[:-]\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?)?|(?<!\d)20\d{6}[T_-]\d{6}/g,
  /\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (?:\w{3} +\d{1,2}|\d{1,2} \w{3})\b/g,
  /\b[IWEF]\d{3,4} \d\d:[\d:.]+(?: +\d+)?|\b(?:1[6-9]|2[0-4])\d{8}(?:\d{3}|\.\d+)?\b/g,
  // Addresses with their ports
  /\[?\b\d{1,3}(?:\.\d{1,3}){3}\b\]?(?::\d+|<\d+>|'?, \d+)?/g,
  /\[[\da-f]{0,4}(?::[\da-f]{0,4}){2,7}\](?::\d+)?|\b[\da-f]{1,4}(?:(?::[\da-f]{1,4}){7}|(?::[\da-f]{1,4}){0,6}::[\da-f:]{1,30})\b/gi,
  /\b\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d+)?\b|\b\d+(?:\.\d+)? ?(?:it\/s|s\/it|m?s\/step)/g,
  // The name of a replica's pod, with its domain and port
  /(?<![\w-])[a-z\d-]{1,63}-(?:(?:master|worker|chief|ps|evaluator|server|scheduler)-\d+|launcher(?:-[a-z\d]{5})?)\b(?:\.[a-z\d-]+)*(?::\d+|'?, \d+)?/g,
  /(?<=\b(?:localhost|local|svc):)\d+|(?<=^\[|\s\[)[\w.-]{1,63}:\d+(?=\])/g,
  // Numbers that say which process or device it was
  /(?<=(?:\b|_)(?:rank|pid|pid\(s\)|process|worker|task|replica|node|port|gpu|cuda|device|attempt|thread)[ :=_#-]{0,3})\d+/gi,
  // Names that Python's tempfile, mktemp, torchrun and PyTorch's shared memory make up
  /(?<=\btmp\.?|\/torchelastic_|\/pymp-|__autograph_generated_file)\w{6,10}\b|(?<=\/torch_)\d+_[\d_]+/g,
];

/** Any number that is not a part of a name such as `float32`, and is not an error's code. */
const ORDINARY_NUMBER =
  /(?<![a-z\d])(?<!(?:error|errno|code|status|signal):? )-?\d+(?:[.x]\d+)*(?:e[+-]?\d+)?/gi;

/** Text that is equal for two occurrences of the same error, whichever rank, host and time they come from. */
export function errorSignature({ kind, text, file, line }: LoggedError): string {
  const place = file === undefined ? '' : `${withoutVariableParts(file)}:${line ?? ''}`;
  return [kind, place, essentialText(kind, withoutVariableParts(text), place !== '')].join(' ');
}

function withoutVariableParts(text: string): string {
  return VARIABLE_PARTS.reduce((rest, part) => rest.replace(part, '#'), head(text, MAX_INPUT_LENGTH));
}

function essentialText(kind: LoggedError['kind'], text: string, hasPlace: boolean): string {
  switch (kind) {
    case 'LastLines':
    case 'Signal':
      return text;
    case 'OutOfGpuMemory':
      // The rest lists sizes and the GPU's other processes, and the units and the number of those change too.
      return text.split(':', 1)[0] ?? '';
    case 'PeerFailure':
      return head(text.replace(ORDINARY_NUMBER, '#'), COMPARED_LENGTH);
    case 'Exception':
      // An index or a shape changes with the data. If the line of code is known, that tells bugs apart instead.
      return head(hasPlace ? text.replace(ORDINARY_NUMBER, '#') : text, COMPARED_LENGTH);
  }
}
