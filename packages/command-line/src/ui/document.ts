import type { WebPage } from '../host.ts';
import { type Body, bodyOf, sha256 } from './body.ts';

export interface PageDocument {
  readonly body: Body;
  /** Its Content-Security-Policy. */
  readonly policy: string;
}

/** The page as one HTML file. Its policy allows this script, this style and requests to its own origin, and nothing else. */
export function documentOf({ script, style }: WebPage): PageDocument {
  const html = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Muster</title>
<link rel="icon" href="data:,">
<style>${style}</style>
<script type="module">${script}</script>
</head>
<body><noscript>This page needs JavaScript.</noscript></body>
</html>
`;
  const only = (source: string): string => `'sha256-${sha256(source).toString('base64')}'`;
  const policy = [
    "default-src 'none'",
    `script-src ${only(script)}`,
    `style-src ${only(style)}`,
    "connect-src 'self'",
    'img-src data:',
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    // The browser then refuses to parse any string as HTML, so a mistake in the page cannot turn a log into markup.
    "require-trusted-types-for 'script'",
  ].join('; ');
  return { body: bodyOf('text/html', html), policy };
}
