/** What init has worked out for one language. */
export interface Recipe {
  kind: 'Playwright' | 'Node' | 'Python' | 'plain';
  /** For tests that need none of the project's source: the paths that they do need. */
  only?: string[];
  dockerfile?: string[];
  /** The files that the Dockerfile copies. */
  copied: string[];
  setup: string[];
  verify: string[];
  /** What the user has to know or do. */
  notes: string[];
}

export const TEST_FOLDERS = ['tests', 'test', 'e2e', '__tests__', 'spec'];
