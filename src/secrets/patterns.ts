/** The last word decides: DB_PASSWORD is a secret, and PASSWORD_FILE and MAX_TOKENS are not. */
const SECRET_NAME =
  /(password|passwd|passphrase|secret|token|credentials?|salt|api_?key|(^|[_.-])(pass|pwd?|key|keys|auth)|key_base)([_.-]?\d+|[_.-](value|hash|b64|base64))?$/i;
const A_SWITCH = /^(|true|false|yes|no|on|off|0|1)$/i;

/** A password inside a longer text: in a URL, a connection string or a command line. */
export const INLINE_PASSWORD =
  /(?<=\b[a-z][a-z\d+.-]{0,30}:\/\/[^\s:/@]{0,200}:)[^\s/@]+(?=@)|(?<=(?:password|pwd|secret|api_?key|token)=|--[\w-]{0,20}(?:pass|password|secret|token) )(?![$-])[^\s&;"']+/gi;

/** Shapes of credentials that their issuers document. */
const SHAPES = [
  /sk-[\w-]{20,}/,
  /[sr]k_(live|test)_\w{16,}/,
  /(gh[pousr]_|github_pat_|glpat-)[\w-]{20,}/,
  /(npm|hf)_[A-Za-z\d]{30,}/,
  /xox[abprs]-[\w-]{10,}/,
  /(AKIA|ASIA)[A-Z\d]{16}\b/,
  /AIza[\w-]{35}/,
  /eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}/,
  /-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(-----END [A-Z ]*PRIVATE KEY-----)?/,
]
  .map(({ source }) => source)
  .join('|');

/** At the start of a word, or right after a colour code or an escape that ends in a letter. */
export const TOKEN_SHAPE = new RegExp(
  String.raw`(?:(?<![A-Za-z\d])|(?<=\[[\d;]{0,12}m|\\[nrt]|%[\dA-F]{2}))(?:${SHAPES})`,
  'g',
);
const ANYWHERE = new RegExp(SHAPES);

/** The first credential in a text. Looking behind every character is slow, so a text with no candidate is spared that. */
export const firstToken = (text: string): string | undefined =>
  ANYWHERE.test(text) ? text.match(TOKEN_SHAPE)?.[0] : undefined;

/** A value is secret by its name, by credentials in a URL, or by a token's shape. */
export function isSecret(name: string, value: string): boolean {
  const byName = SECRET_NAME.test(name) && !A_SWITCH.test(value);
  return byName || value.search(INLINE_PASSWORD) >= 0 || value.search(TOKEN_SHAPE) >= 0;
}

/** Stands for a secret in a recorded Compose configuration. Compose doubles every literal "$", so no real value looks like this. */
export const MASK = /(?<!\$)((?:\$\$)*)\$\{secret:(\w+):([0-9a-f]+)\}/g;
