/** One entry of a Python stack. */
export interface Frame {
  readonly file: string;
  readonly line: number;
  readonly function: string | undefined;
}

/** A traceback has a comma before `in`, faulthandler has none, and a syntax error names no function. */
const FRAME = /^File "([^"]+)", line (\d{1,9})(?:,? in (\S+)|$)/;

const NOT_USER_CODE = [
  /\/(?:site|dist)-packages\/|\/lib(?:64)?\/python\d/,
  // Code without a file, and code that TensorFlow or PyTorch generated
  /^<|__autograph_generated_file|\/torchinductor_/,
  // The script that pip writes for a command such as torchrun
  /\/bin\/[^/.]+$/,
];

export function parseFrame(text: string): Frame | undefined {
  const [, file, line, name] = FRAME.exec(text.trimStart()) ?? [];
  return file === undefined ? undefined : { file, line: Number(line), function: name };
}

export function isUserCode({ file }: Frame): boolean {
  return !NOT_USER_CODE.some((pattern) => pattern.test(file));
}

/** The innermost frame in the user's own code, or else the innermost of all. The outermost frame is given first. */
export function locationOf(frames: readonly Frame[]): { file?: string; line?: number } {
  const frame = frames.findLast(isUserCode) ?? frameOfInlineScript(frames) ?? frames.at(-1);
  return frame ? { file: frame.file, line: frame.line } : {};
}

/**
 * A manifest often holds its script, and runs it by `python -c` or from standard input. Generated code has the same
 * file name, but is the outermost frame only where `multiprocessing` starts a process with it.
 */
function frameOfInlineScript(frames: readonly Frame[]): Frame | undefined {
  const [outermost, next] = frames;
  const isScript =
    ['<string>', '<stdin>'].includes(outermost?.file ?? '') && !next?.file.includes('/multiprocessing/');
  return isScript ? frames.findLast(({ file }) => file === outermost?.file) : undefined;
}
