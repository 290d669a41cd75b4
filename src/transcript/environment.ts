// What a run starts from, as its first line records it.

import { z } from 'zod';
import { Digest, whole } from '../settings/schemas.ts';
import { DownloadPolicy } from './downloads.ts';

export const Port = z.object({ port: whole, service: z.string(), target: whole });
export type Port = z.infer<typeof Port>;

/** Host content that a service gets as a copy, in place of a mount. */
export const Copy = z.object({
  source: z.string().describe("A path relative to the Compose project, or a secret's name."),
  from: z.enum(['path', 'variable', 'nothing']).describe('With "nothing", the file or folder is empty.'),
  secret: z.string().optional().describe("A secret's name. Its content is never stored."),
  service: z.string(),
  target: z.string(),
  volume: z.string().optional().describe('The volume that holds a folder. A single file goes into the container.'),
  without: z.array(z.string()).optional().describe('Paths inside that another volume covers.'),
  mode: whole.optional(),
  tree: Digest.optional().describe('The blob that lists the copied files.'),
  hmac: z.string().optional().describe("A secret's fingerprint."),
});
export type Copy = z.infer<typeof Copy>;

export const IgnoreRules = z.object({
  prefix: z.string().describe("The workspace's path in its git repository."),
  ignore: z.array(z.object({ folder: z.string(), patterns: z.string() })),
  tracked: z.array(z.string()).describe('Files that git tracks although a pattern matches them.'),
});
export type IgnoreRules = z.infer<typeof IgnoreRules>;

export const GitHistory = z.object({
  head: z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/),
  commits: whole,
  pack: Digest.describe("The blob that is git's pack of them. A redacted copy lacks it."),
  autocrlf: z.literal(true).optional().describe('Git converted the line ends of the checkout.'),
});
export type GitHistory = z.infer<typeof GitHistory>;

/** The name in `held` of a Markdown task's hidden files. */
export const HIDDEN_FILES = 'hidden';

export const Environment = z.object({
  platform: z.string(),
  agent: z.string().describe("The agent's service."),
  images: z.record(
    z.string(),
    z.object({
      name: z.string(),
      id: z.string().describe('Empty when a cluster pulled it by name.'),
      content: z
        .string()
        .optional()
        .describe('A digest of its layers and settings. Unlike the id, it is the same on every engine.'),
    }),
  ),
  compose: z.record(z.string(), z.unknown()).describe('The sealed Compose model, its secrets masked.'),
  ports: z.array(Port),
  copies: z.array(Copy),
  unsealed: z.array(z.string()).describe('Refusals that the user lifted, as SERVICE.ATTRIBUTE.'),
  allowedApi: z.array(z.string()).describe('API features that the user allowed.'),
  secretsKey: z.string().describe('The id of the key under which secrets were fingerprinted.'),
  workspace: z.object({
    tree: Digest.describe('The blob that lists the files.'),
    ...IgnoreRules.shape,
    history: GitHistory.optional(),
  }),
  workdir: z
    .string()
    .optional()
    .describe("Where the agent of a benchmark's task or of another tool's log works, and where file changes start."),
  held: z
    .record(
      z.string(),
      z.object({
        tree: Digest,
        restore: z
          .object({ folder: z.string(), for: z.enum(['check', 'solution']) })
          .optional()
          .describe("Where the build would have put them in the agent's image."),
      }),
    )
    .optional()
    .describe('Files that enter the sandbox only at their moment, such as hidden tests.'),
  variables: z
    .record(z.string(), z.string())
    .optional()
    .describe("What the user gave for the variables that a benchmark's task asks for, with secrets masked."),
  downloads: DownloadPolicy.optional(),
});
export type Environment = z.infer<typeof Environment>;
