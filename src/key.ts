import process from 'node:process';

export const KEY_VARIABLES = ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'];
export const PLACEHOLDER_KEY = 'belljar-placeholder-key';

/** A shorter value is a stand-in for a local model server, such as "ollama", and occurs in innocent text. */
const SHORTEST_KEY = 11;

/** The API keys that must stay out of containers and records. */
export class Keys {
  readonly values: string[];

  constructor(candidates: (string | undefined)[] = KEY_VARIABLES.map((name) => process.env[name])) {
    const trimmed = candidates.map((value) => value?.trim() ?? '');
    this.values = [...new Set(trimmed.filter((value) => value.length >= SHORTEST_KEY && value !== PLACEHOLDER_KEY))];
  }

  with(more: (string | undefined)[]): Keys {
    return new Keys([...this.values, ...more]);
  }

  foundIn(content: string | Buffer): boolean {
    return this.values.some((key) => content.includes(key));
  }

  hide(text: string): string {
    return this.values.reduce((hidden, key) => hidden.replaceAll(key, PLACEHOLDER_KEY), text);
  }

  /** This process's environment, fit for a child: the placeholder stands wherever a key did. */
  childEnvironment(): Record<string, string> {
    const inherited = Object.entries(process.env).map(([name, value]) => [name, this.hide(value ?? '')]);
    return Object.fromEntries([...inherited, ...KEY_VARIABLES.map((name) => [name, PLACEHOLDER_KEY])]);
  }
}
