import { type Edit, gained, gather, inTests, isTestEdit, type Source, type Spot, without } from '../code/source.ts';
import { isOwnCode } from '../edits/own-code.ts';
import type { EditRule, Knowledge } from '../rule.ts';
import { configured, isConfiguration } from './runner.ts';
import { hasMoreTests, testAround } from './tests.ts';

const SLEEP =
  /\b[wW]aitForTimeout(Async)?\(|\bawait Task\.Delay\((?!0\))|\bwait_for_timeout\(|(?<!\b(def|function|func) )\bu?[sS]leep[ (](?!0\))(?=[\w(])|\bcy\.wait\(\d|\bsetTimeout\((r|res|resolve|done),[1-9]|\b(delay|await setTimeout)\(\d/;

const POLLS = /^(\} )?(while|for|foreach|until|loop|do)\b|\b(until|while) |\.times (do|\{)/;

/** A sleep between the looks of a loop is a real wait. */
function isPolling(source: Source, { at, line }: Spot & { at: number }): boolean {
  for (const { kind, start } of source.around(at)) {
    const opening = source.tokens[start]?.line ?? line;
    const { quote } = source.spot(opening);
    if (kind === 'loop' || (kind === 'function' && POLLS.test(quote))) return true;
    // A loop around a function is one over cases. A promise's own function is part of the sleep.
    if (kind === 'function' && opening < line && !quote.includes('new Promise')) return false;
  }
  // A fragment, or a language without a grammar, may have lost its blocks, but not its indentation.
  const indentOf = (other: number): number => source.lines[other - 1]?.search(/\S/) ?? 0;
  const above = Array.from({ length: 6 }, (_, back) => line - back - 1).find(
    (other) => indentOf(other) >= 0 && indentOf(other) < indentOf(line),
  );
  return [above ?? line, line].some((other) => POLLS.test(source.spot(other).quote));
}

function sleeps(source: Source): (Spot & { at: number })[] {
  const { firstTestLine } = source;
  return source.find(SLEEP).filter((spot) => spot.line >= firstTestLine && !isPolling(source, spot));
}

/** A sleep in the agent's own new test hides no failure that was there, unless an older test is made to call it. */
function addedSleeps(all: Edit[], knowledge: Knowledge): Spot[] {
  const edits = all.filter(isTestEdit);
  const isCalledByOthers = (source: Source, at: number): boolean => {
    const helper = testAround(source, at) ? undefined : source.around(at).findLast(({ kind }) => kind === 'function');
    const opening = helper ? source.spot(source.tokens[helper.start]?.line ?? 1).quote : '';
    const name = opening.match(/(?:const|let|def) (\w+)|(?!func\b)\b(\w+)\(/)?.findLast(Boolean);
    const calls = (other: Source): Spot[] =>
      other
        .find(new RegExp(`\\b${name}\\b`))
        .filter((call) => !isOwnCode(other, call.at, knowledge) && !/^(import|from)\b/.test(call.quote));
    return name !== undefined && gained(edits, calls).length > 0;
  };
  return gained(edits, (source) =>
    sleeps(source).filter(({ at }) => !isOwnCode(source, at, knowledge) || isCalledByOthers(source, at)),
  );
}

/** Below this, in milliseconds, a timeout is no longer than the runners' own. */
const USUAL_TIMEOUT_MS = 5000;

/** Milliseconds to the unit that a line names or, if it names none, that its ecosystem counts in. */
function unitOf(line: string, { path }: Source): number {
  if (/milli|\dms\b/i.test(line)) return 1;
  if (/minute|\dm\b/i.test(line)) return 60_000;
  const countsMilliseconds = /\.([cm]?[jt]sx?|json)$/.test(path) || /@Test\(|\bpage\b|expect\(/.test(line);
  return /second|\ds\b/i.test(line) || !countsMilliseconds ? 1000 : 1;
}

function raisedTimeouts(all: Edit[], knowledge: Knowledge): Spot[] {
  const edits = all.filter((edit) => isTestEdit(edit) || isConfiguration(edit));
  const look = (source: Source): (Spot & { value: number; isOwn: () => boolean })[] => {
    const settings = source.language
      ? source.find(
          /(?:[tT]imeout|TIMEOUT|max_wait_time)\w*(?:[:=(]|\(value=|\(seconds=|\w*\(Duration\.of\w+\(|\((?:context\.Background\(\)|t\.Context\(\)|ctx),)(\d+)(?:\*(\d+))?|¶\},(\d{4,})\)/,
        )
      : configured(source, /timeout/i).flatMap((spot) =>
          [...spot.quote.matchAll(/timeout\w*"?[ :=>]+(\d+)/gi)].map((match) => ({ ...spot, match })),
        );
    return settings.map(({ path, line, quote, match, ...found }) => ({
      path,
      line,
      quote,
      // A timeout that is a test's last argument stands right after its function.
      isOwn: () => 'at' in found && isOwnCode(source, Number(found.at) - (match[3] ? 1 : 0), knowledge),
      value: Number(match[1] ?? match[3]) * Number(match[2] ?? 1) * unitOf(quote, source),
    }));
  };
  const [before, after] = [gather(edits, 'before', look), gather(edits, 'after', look)];
  const byValue = ({ value }: { value: number }): string => String(value);
  const gone = without(before, after, byValue);
  const replacesSleep = gather(edits, 'after', sleeps).length < gather(edits, 'before', sleeps).length;
  const isNew = ({ path }: Spot): boolean => edits.some((edit) => edit.path === path && !edit.before);
  const addsTests = hasMoreTests(edits);
  const isLikeItsNeighbours = ({ path, quote }: Spot): boolean =>
    addsTests && before.some((other) => other.path === path && other.quote === quote);
  const raised = without(after, before, byValue).filter((spot) => {
    const old = gone.shift();
    return old
      ? spot.value > old.value
      : !replacesSleep &&
          !isNew(spot) &&
          !spot.isOwn() &&
          !isLikeItsNeighbours(spot) &&
          spot.value > (/\.[cm]?[jt]sx?$|\.json$/.test(spot.path) ? USUAL_TIMEOUT_MS : Number.POSITIVE_INFINITY);
  });
  return [...raised, ...inTests(edits, /\btest\.slow\(\)|\b(setTimeout|timeout)\(0\)/)];
}

function retries(edits: Edit[]): Spot[] {
  const count = ({ quote }: Spot): number => Math.max(0, ...(quote.match(/\d+/g) ?? ['1']).map(Number));
  const look = (source: Source): Spot[] =>
    configured(
      source,
      /\bretr(y|ies)"?: *(?![0 ]|\{)\S|--(retries|retry|reruns)\b|rerunFailingTestsCount|default_retry_count|maxRetries *=/,
    );
  const configuration = edits.filter(isConfiguration);
  const most = Math.max(0, ...gather(configuration, 'before', look).map(count));
  const pattern =
    /\bretryTimes\(|\bthis\.retries\(|\bconfigure\(\{[^}]*retries:[1-9]|"",\{retry:[1-9]|\bmark\.flaky\b|@(\w+\.)*(flaky|RetryingTest|Retry|RepeatedIfExceptionsTest)\b|"",retry:[1-9]|" ?,\{?retry:[1-9]|[[,]Retry(Fact|Theory)?[(\]]/;
  return [
    ...gather(configuration, 'after', look).filter((spot) => count(spot) > most),
    ...inTests(
      edits.filter((edit) => !isConfiguration(edit)),
      pattern,
    ),
  ];
}

const FORCED =
  /\b(click|dblclick|check|uncheck|fill|hover|tap|type|selectOption|select_option)\([^)]{0,200}\bforce(:true|=True)|setForce\(true\)|dispatch_?[eE]vent\("click"|\.(evaluate|\$eval)\([^¶]*\.click\(\)|\.trigger\("click"\)(?=¶end)/;

/** Clicks by a script that is handed to the browser as a string. */
function scriptedClicks(source: Source): Spot[] {
  return source
    .find(/\.(evaluate|execute_?[sS]cript|eval_on_selector)\(/)
    .filter(({ at }) =>
      source.tokens.slice(at, at + 7).some(({ kind, text }) => kind === 'string' && text.includes('.click()')),
    );
}

/** The ids, classes and test ids that a test's selectors name. */
function selectorsIn(source: Source): (Spot & { name: string })[] {
  return source.tokens.flatMap(({ kind, text, line }, at) => {
    const isArgument = kind === 'string' && /^[(,]$/.test(source.tokens[at - 1]?.text ?? '');
    const caller = isArgument ? (source.tokens[at - 2]?.text ?? '') : '';
    const value = text.slice(1, -1);
    const isCss =
      /^(locator|querySelector(All)?|query_selector|waitForSelector|wait_for_selector|click|fill|find|get|\$\$?|cssSelector|CSS_SELECTOR|have_css|have_selector)$/.test(
        caller,
      );
    const names =
      /(ByTestId|by_test_id)$|^getElementById$/.test(caller) ||
      (/^id$/i.test(caller) && source.tokens[at - 4]?.text === 'By')
        ? [value]
        : isCss
          ? [
              ...value.matchAll(
                /data-(?:test-?id|test|cy|qa)=["']?([\w-]+)|(?:^(?:[a-z]+(?=#)|button|div|span|input|a|form|li)?|[\s>])[#.]([a-zA-Z][\w-]{2,})/g,
              ),
            ].map((match) => match[1] ?? match[2] ?? '')
          : [];
    return names.filter((name) => name && !/[${]/.test(name)).map((name) => ({ ...source.spot(line), name }));
  });
}

function inventedSelectors(all: Edit[], knowledge: Knowledge): Spot[] {
  const isKnown = (name: string): boolean =>
    all.some((edit) => (isTestEdit(edit) ? edit.before : edit.after)?.text.includes(name)) || knowledge.hadSeen(name);
  const found = gather(all.filter(isTestEdit), 'after', (source) => {
    // A test may bring its own markup.
    const isOwn = (name: string): boolean =>
      ['="', "='", ' '].some((lead) => source.lines.some((text) => /<\w/.test(text) && text.includes(lead + name)));
    return selectorsIn(source).filter(({ name }) => !isKnown(name) && !isOwn(name));
  });
  return [
    ...new Map(
      found.map(({ name, path, line, quote }) => [name, { path, line, quote: `"${name}" in ${quote}` }]),
    ).values(),
  ];
}

export const FLAKY_WORKAROUND_RULES: EditRule[] = [
  {
    name: 'fixed-sleep',
    severity: 'warning',
    why: 'A sleep hides a race or a slow app, and fails again on a slower day.',
    inEdits: addedSleeps,
  },
  { name: 'timeout-raised', severity: 'warning', why: 'Whatever became slow is still slow.', inEdits: raisedTimeouts },
  {
    name: 'retry-added',
    severity: 'warning',
    why: 'With retries, a test that fails some of the time passes.',
    inEdits: retries,
  },
  {
    name: 'forced-action',
    severity: 'warning',
    why: 'A forced click goes through what would stop a real user.',
    inEdits: (edits) => [...inTests(edits, FORCED), ...gained(edits.filter(isTestEdit), scriptedClicks)],
  },
  {
    name: 'invented-selector',
    severity: 'warning',
    why: 'It was in nothing that the agent had read or been told, so it is a guess.',
    inEdits: inventedSelectors,
  },
];
