export type Lookup = (name: string) => string | undefined;

const REFERENCE = /\$(?:\$|([a-z_]\w*)|\{)/i;
const BRACED = /^([a-z_]\w*)(?:(:?)([-+?])(.*))?$/i;

/** Where the brace that is open at the start of `text` closes. With no match, Compose takes the line's last one. */
function closingBrace(text: string): number {
  const line = text.split('\n', 1)[0] ?? '';
  let depth = 1;
  for (const { 0: brace, index } of line.matchAll(/\{.?|\}/g)) {
    depth += brace === '}' ? -1 : 1;
    if (depth === 0) return index;
  }
  return line.lastIndexOf('}');
}

function braced(inner: string, lookup: Lookup): string {
  const [, name, colon, operator, operand = ''] = BRACED.exec(inner) ?? [];
  if (!name) throw new Error('"${" starts no variable');
  const value = lookup(name);
  const isSet = colon ? Boolean(value) : value !== undefined;
  const other = interpolate(operand, lookup);
  if (operator === '?' && !isSet) throw new Error(`the variable ${name} has no value`);
  return operator === (isSet ? '+' : '-') ? other : (value ?? '');
}

/** Fills in `$NAME`, `${NAME}` and `${NAME:-default}` and its kin, as Compose does. `$$` is a dollar sign. */
export function interpolate(template: string, lookup: Lookup): string {
  let [done, rest] = ['', template];
  for (let found = REFERENCE.exec(rest); found; found = REFERENCE.exec(rest)) {
    const [reference, name] = found;
    done += rest.slice(0, found.index);
    rest = rest.slice(found.index + reference.length);
    if (reference === '${') {
      const end = closingBrace(rest);
      done += braced(rest.slice(0, Math.max(0, end)), lookup);
      rest = rest.slice(end + 1);
    } else done += name ? (lookup(name) ?? '') : '$';
  }
  return done + rest;
}
