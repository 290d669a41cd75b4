const ARCHITECTURES: Record<string, string> = { x86_64: 'amd64', 'x86-64': 'amd64', aarch64: 'arm64', i386: '386' };

/** Reads a platform as Docker does, such as `linux/x86_64`, `arm64` or `linux/arm/v7`. A bare `linux` has no architecture. */
export function parsePlatform(text: string): { os: string; architecture?: string; variant?: string } {
  const parts = text.toLowerCase().split('/');
  const [os = '', architecture, variant] = parts.length === 1 && parts[0] !== 'linux' ? ['linux', ...parts] : parts;
  return { os, architecture: ARCHITECTURES[architecture ?? ''] ?? architecture, variant };
}

/** Docker takes an earlier variant of an architecture in place of a later one. */
export function fitsPlatform(actual: string, wanted: string): boolean {
  const [has, wants] = [parsePlatform(actual), parsePlatform(wanted)];
  const isTooNew = has.variant && wants.variant && has.variant > wants.variant;
  return has.os === wants.os && has.architecture === (wants.architecture ?? has.architecture) && !isTooNew;
}
