import { printable } from './text.ts';

const SGR = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, blue: 34, magenta: 35, cyan: 36 } as const;
export type Tone = keyof typeof SGR;

/** Colour travels beside the text, so that all text can be cleaned at the last moment. */
export type Span = string | { readonly text: string; readonly tone: Tone | undefined };
export type Line = Span | readonly Span[];

export const toned = (tone: Tone | undefined, text: string): Span => ({ text, tone });
export const textOf = (span: Span): string => (typeof span === 'string' ? span : span.text);
export const spansOf = (line: Line): readonly Span[] => [line].flat();

export function renderLine(line: Line, inColour = false): string {
  return spansOf(line)
    .map((span) => {
      const text = printable(textOf(span));
      const tone = inColour && typeof span !== 'string' && span.tone;
      return tone ? `\x1b[${SGR[tone]}m${text}\x1b[0m` : text;
    })
    .join('');
}
