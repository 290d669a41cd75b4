/** The `.git` that a path is, or lies in: `a/.git/HEAD` gives `a/.git`. */
export const gitFolderOf = (path: string): string | undefined => path.match(/^(?:[^/]*\/)*?\.git(?=\/|$)/)?.[0];
