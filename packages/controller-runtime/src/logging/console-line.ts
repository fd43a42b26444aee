/** Turns one JSON log line into `time LEVEL message key=value`. Only a stack follows on further lines, indented. */
export function consoleLine(json: string): string {
  const { ts, level, msg, stacktrace, ...fields } = JSON.parse(json) as Record<string, unknown>;
  const pairs = Object.entries(fields).map(([key, value]) => `${key}=${show(value)}`);
  const line = [ts, String(level).toUpperCase().padEnd(5), msg, ...pairs].join(' ');
  const stack = typeof stacktrace === 'string' ? stacktrace.split('\n').map((frame) => `    ${frame}`) : [];
  return `${[line, ...stack].map(escapeControls).join('\n')}\n`;
}

function show(value: unknown): string {
  return typeof value === 'string' && /^[^\s"=]+$/.test(value) ? value : JSON.stringify(value);
}

/** Names and messages come from the cluster's users, and must not forge a line or drive the terminal. */
function escapeControls(text: string): string {
  return text.replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, (control) =>
    control === '\n' ? '\\n' : `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
