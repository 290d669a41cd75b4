// Credentials in the settings of Node's package managers. The sandbox reaches no registry, so it has no use for them.

const SETTINGS_FILE = /^(\.npmrc|\.yarnrc|\.yarnrc\.yml|\.?bunfig\.toml)$/;

/** On a line that is commented out too. */
const ASSIGNED =
  /(?<=(?<!\$\{\w*)(?:_authToken|_auth|_password|npmAuthToken|npmAuthIdent|\btoken|\bpassword|\bkey)["']?(?:[ \t]*[=:][ \t]*|(?<=")[ \t]+))(?:"[^"\r\n]*"|'[^'\r\n]*'|(?:\$\{[^}\r\n]*\}|[^\s"'](?<![,}](?=\s|$)))+)/gi;
const IN_URL = /(?<=:\/\/)[^\s/@"']+(?=@)/g;
/** Nothing, or only variables with no default. */
const NO_SECRET = /^["']?(\$\{\w+(\?|:?-)?\}|\$\w+|:)*["']?$/;

export const isRegistrySettings = (name: string): boolean => SETTINGS_FILE.test(name);

/** The text with "hidden" for each credential, so that its other settings still work. */
export function withoutRegistryTokens(text: string): string {
  const hide = (value: string): string =>
    NO_SECRET.test(value) ? value : value.replace(/^(["']?).*/s, (_all, quote) => `${quote}hidden${quote}`);
  return text.replace(ASSIGNED, hide).replace(IN_URL, hide);
}

export const holdsRegistryToken = (name: string, text: string): boolean =>
  isRegistrySettings(name) && withoutRegistryTokens(text) !== text;

/** The content of a file of this name, as a sandbox and a run's record may have it. */
export const hideRegistryTokens = (name: string, content: Buffer): Buffer =>
  isRegistrySettings(name) ? Buffer.from(withoutRegistryTokens(content.toString('latin1')), 'latin1') : content;
