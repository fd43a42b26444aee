/** At most `length` UTF-16 code units from the start of well-formed text, without splitting a surrogate pair. */
export function head(text: string, length: number): string {
  const splitsPair = (text.codePointAt(length - 1) ?? 0) > 0xffff;
  return text.slice(0, splitsPair ? length - 1 : length);
}

/** Like `head`, but ends with an ellipsis if anything was left out. */
export function truncateEnd(text: string, length: number): string {
  return text.length <= length ? text : `${head(text, length - 1)}…`;
}

/** At most `length` code units from the end of well-formed text, after an ellipsis if anything was left out. */
export function truncateStart(text: string, length: number): string {
  return text.length <= length ? text : `…${text.slice(1 - length).replace(/^\p{Cs}/u, '')}`;
}
