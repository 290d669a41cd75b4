import { withStatus } from './status.ts';

/** A test that an agent wrote. It is disabled until a person has read it. */
export function proposalText(frontMatter: string, body: string): string {
  return `---\n${withStatus(frontMatter, 'disabled', 'written by an agent, and not yet reviewed')}---\n${body.trim()}\n`;
}
