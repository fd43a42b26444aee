import { Composer, CST, type Document, Lexer, type LineCounter, Parser } from 'yaml';
import { LIMITS } from './limits.ts';

export type Refuse = (offset: number, message: string) => never;

export const TOO_DEEP = `this is nested more than ${LIMITS.depth} levels deep`;
export const TOO_MANY = `this file holds more than ${LIMITS.values} values, counting what its aliases repeat`;

/** The documents of a YAML or JSON text. Every scalar is still a string. */
export function* parseDocuments(
  text: string,
  lines: LineCounter,
  refuse: Refuse,
): Generator<Document.Parsed> {
  // The library's own search for repeated keys takes quadratic time.
  const composer = new Composer({ schema: 'failsafe', uniqueKeys: false });
  for (const document of composer.compose(tokens(text, lines, refuse))) {
    const [error] = document.errors;
    if (error) refuse(error.pos[0], pastingSlip(text, error.pos[0]) ?? error.message);
    yield document;
  }
}

/** Checks the limits as it goes, as a tree that is too large or deep would exhaust the memory or the stack. */
function* tokens(text: string, lines: LineCounter, refuse: Refuse): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  let previous = '';
  let entries = 0;
  let aliases = 0;
  for (const lexeme of new Lexer().lex(text)) {
    const type = previous === CST.SCALAR ? 'scalar' : CST.tokenType(lexeme);
    if (type === 'alias' && ++aliases > LIMITS.aliases)
      refuse(parser.offset, `this file has more than ${LIMITS.aliases} aliases`);
    if (/^(comma|seq-item-ind|map-value-ind|doc-start)$/.test(type ?? '') && ++entries > LIMITS.values)
      refuse(parser.offset, TOO_MANY);
    // JSON objects in a row, as jq prints them.
    if (type === 'flow-map-start' && previous === '}' && parser.stack.length <= 2) {
      yield* parser.end();
      yield* parser.next(CST.DOCUMENT);
    }
    yield* parser.next(lexeme);
    // The stack also holds the document and a scalar.
    if (parser.stack.length > LIMITS.depth + 2) refuse(parser.offset, TOO_DEEP);
    if (type !== 'space' && type !== 'newline' && type !== 'doc-mode') previous = lexeme;
  }
  yield* parser.end();
}

/** What copying from a web page leaves behind, and the parser's own message would not name. */
function pastingSlip(text: string, offset: number): string | undefined {
  const [line = ''] = text.slice(text.lastIndexOf('\n', offset) + 1).split('\n', 1);
  if (line.startsWith('```')) return 'this is a Markdown fence; remove it';
  return line.includes('\u00a0') ? 'this line has a no-break space; make it an ordinary one' : undefined;
}
