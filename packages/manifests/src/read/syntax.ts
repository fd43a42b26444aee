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
  // The library's own search for repeated keys takes quadratic time, so `TreeBuilder` looks for them.
  const composer = new Composer({ schema: 'failsafe', uniqueKeys: false });
  for (const document of composer.compose(tokens(text, lines, refuse))) {
    const [error] = document.errors;
    if (error) refuse(error.pos[0], pasteProblem(text, error.pos[0]) ?? error.message);
    yield document;
  }
}

/**
 * Checks the limits while parsing, because a tree that is too large or too deep would exhaust the memory or the stack.
 */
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
    // JSON objects in a row, as jq prints them, are not valid YAML, so a document marker is put between them.
    if (type === 'flow-map-start' && previous === '}' && parser.stack.length <= 2) {
      yield* parser.end();
      yield* parser.next(CST.DOCUMENT);
    }
    yield* parser.next(lexeme);
    // Besides the nested collections, the stack holds the document and a scalar.
    if (parser.stack.length > LIMITS.depth + 2) refuse(parser.offset, TOO_DEEP);
    if (type !== 'space' && type !== 'newline' && type !== 'doc-mode') previous = lexeme;
  }
  yield* parser.end();
}

/** Recognises what copying from a web page leaves behind, which the parser's own message would not name. */
function pasteProblem(text: string, offset: number): string | undefined {
  const [line = ''] = text.slice(text.lastIndexOf('\n', offset) + 1).split('\n', 1);
  if (line.startsWith('```')) return 'this is a Markdown fence; remove it';
  return line.includes('\u00a0') ? 'this line has a no-break space; make it an ordinary one' : undefined;
}
