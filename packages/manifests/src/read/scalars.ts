// kubectl reads YAML with go-yaml 2, which resolves unquoted scalars as neither YAML 1.1 nor YAML 1.2 does.

const TRUE = /^(y|Y|yes|Yes|YES|on|On|ON|true|True|TRUE)$/;
const FALSE = /^(n|N|no|No|NO|off|Off|OFF|false|False|FALSE)$/;
const NULL = /^(|~|null|Null|NULL)$/;
const NOT_FINITE = /^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/;
const WITH_BASE = /^([-+]?)(0x[\da-f]+|0o?[0-7]+|0b[01]+)$/i;
const DECIMAL = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;

/** The value of an unquoted scalar. It is NaN for those that JSON cannot hold. */
export function resolvePlain(text: string): string | number | boolean | null {
  if (NULL.test(text)) return null;
  if (TRUE.test(text)) return true;
  if (FALSE.test(text)) return false;
  if (NOT_FINITE.test(text)) return NaN;
  if (!/^[-+.\d]/.test(text)) return text;

  const digits = text.replaceAll('_', '');
  const [, sign, based] = WITH_BASE.exec(digits) ?? [];
  if (based) {
    const value = Number(based.replace(/^0(?=\d)/, '0o'));
    if (value < 2 ** 64) return sign === '-' ? -value : value;
  }
  return DECIMAL.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : text;
}
