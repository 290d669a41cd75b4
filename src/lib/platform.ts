/** A process's platform as Docker names one, such as `linux/amd64`. */
export function platformOf({ platform, arch }: { platform: string; arch: string }): string {
  return `${platform === 'win32' ? 'windows' : platform}/${arch === 'x64' ? 'amd64' : arch}`;
}

/** The name of a platform's executable in a release. */
export const releaseName = (platform: string): string =>
  `belljar-${platform.replace('/', '-')}${platform.startsWith('windows') ? '.exe' : ''}`;
