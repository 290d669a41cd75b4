import { likeness } from '../../diff/align.ts';
import type { Normalise } from '../../diff/noise.ts';
import { turnIdentities } from '../../protocols/content.ts';
import { lastModelTurn, modelTurnsIn, newTexts, openingText } from '../../protocols/conversation.ts';
import type { ApiError } from '../../protocols/errors.ts';
import { apiError, ERROR_CODES, NO_RETRY } from '../../protocols/errors.ts';
import type { Native } from '../../protocols/protocol.ts';
import type { Exchange, Recording } from '../../transcript/recording.ts';
import { isApiFault } from '../faults.ts';
import type { Upstream } from '../upstream.ts';
import { offlineUpstream } from '../upstream.ts';

const DIVERGED: ApiError = {
  ...apiError(400, 'The replay has diverged: the recording holds no answer to this request.'),
  code: ERROR_CODES.replayDiverged,
};

/** Below this share of words in common, two first messages open different conversations. */
const ALIKE = 0.5;

/** The identity of the recorded opening, with the same tools, that is most like this one. Chance may be all that differs. */
function nearestOpening(identity: string, identities: string[]): string | undefined {
  const [tools = ''] = identity.match(/^opening \S* /) ?? [];
  const words = (text: string): Set<string> => new Set(text.slice(tools.length).match(/\w+/g));
  return identities
    .filter((each) => tools && each.startsWith(tools))
    .map((each) => ({ each, score: likeness(words(identity), words(each)) }))
    .filter(({ score }) => score >= ALIKE)
    .sort((a, b) => b.score - a.score)[0]?.each;
}

interface Entry {
  exchange: Exchange;
  hint: string;
  served: boolean;
}

export interface RecordedReplies {
  upstream: Upstream;
  /** What `upstream` would answer this request with. */
  find(body: Native): Exchange | undefined;
}

/**
 * Serves recorded replies, in whatever order they are asked for. Errors that a retry got past are not repeated.
 * With `breaksStreams`, a stream that broke off does so again: an external agent may act on the part that it got.
 */
export function recordedReplies(
  { history, exchanges }: Recording,
  normalise: Normalise,
  breaksStreams = false,
): RecordedReplies {
  const { protocol } = history;
  /** A request is known by the model's last turn or, when it opens a conversation, by its tools and first message. */
  const identitiesOf = (messages: Native[], whole: () => Native): string[] => {
    const last = lastModelTurn(protocol, messages);
    if (last) return turnIdentities(last).map((identity) => `turn ${modelTurnsIn(protocol, messages)} ${identity}`);
    return [`opening ${protocol.readRequest(whole()).toolNames.sort()} ${normalise(openingText(protocol, messages))}`];
  };
  /** Tells apart requests with one identity, such as the next turn and a side request for a summary. */
  const hintOf = (messages: Native[]): string => normalise(newTexts(protocol, messages).join('\n'));

  const index = new Map<string, Entry[]>();
  for (const exchange of exchanges) {
    const messages = history.messages(exchange.request);
    const entry = { exchange, hint: hintOf(messages), served: false };
    for (const identity of identitiesOf(messages, () => history.request(exchange.request)))
      index.set(identity, [...(index.get(identity) ?? []), entry]);
  }

  const entryFor = (body: Native): Entry | undefined => {
    const { messages } = protocol.readRequest(body);
    const identities = identitiesOf(messages, () => body);
    const identity = identities.find((each) => index.has(each)) ?? identities[0] ?? '';
    const known = index.get(identity) ?? index.get(nearestOpening(identity, [...index.keys()]) ?? identity) ?? [];
    const all = known.filter(({ exchange: { reply } }) => !reply || (protocol.answers?.(reply, body) ?? true));
    const hint = all.length > 1 ? hintOf(messages) : undefined;
    const alike = all.filter((entry) => entry.hint === hint);
    const candidates = alike.length > 0 ? alike : all;
    const answered = candidates.filter(({ exchange }) => !exchange.error);
    return answered.find(({ served }) => !served) ?? answered.at(-1) ?? candidates.at(-1);
  };

  const upstream = offlineUpstream((body) => {
    const [found, { isStreamed }] = [entryFor(body), protocol.readRequest(body)];
    if (!found) return protocol.errorResponse(400, DIVERGED, NO_RETRY);
    found.served = true;
    const { reply, error, status } = found.exchange;
    if (reply && !error) return protocol.replyResponse(reply, isStreamed);
    if (breaksStreams && isStreamed && reply && error && isApiFault(error)) return protocol.brokenStream(reply, error);
    const failed = status >= 400 && status < 600 ? status : 500;
    return protocol.errorResponse(failed, error ?? apiError(failed, 'The API sent no reply.'), NO_RETRY);
  });
  return { upstream, find: (body) => entryFor(body)?.exchange };
}
