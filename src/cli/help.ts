import { builtHelp } from '../lib/embedded.ts';

/** The overview fits any terminal, as asking for the width would double its time. */
export const OVERVIEW_WIDTH = 80;

export const asksForOverview = (args: string[]): boolean => ['--help', '-h'].includes(String(args));

/** The text of a plain --help, where the build has laid it out. Loading the parser takes several times a bare start. */
export const readyHelp = (args: string[]): string | null => (asksForOverview(args) ? builtHelp() : null);
