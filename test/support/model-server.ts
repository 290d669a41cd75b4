// A scripted model server on loopback, as a program, for another network namespace. Like a local server, it wants no key.
import { bash, loopbackApi, says, streamed } from './api.ts';

const { port } = loopbackApi(({ messages }) => streamed(messages.length > 1 ? says('Done.') : bash(process.argv[2])));
console.log(port);
