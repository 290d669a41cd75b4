/** Quotes text as one word for a POSIX shell. */
export const shellWord = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;

/** Sets the variable that `oneLineWord` needs. */
export const DEFINE_NEWLINE = `__belljar_nl='\n'`;

/** The same on one line, for a shell that reads line by line: if it has just died, no part is taken for a command. */
export const oneLineWord = (text: string): string => shellWord(text).replaceAll('\n', `'"$__belljar_nl"'`);
