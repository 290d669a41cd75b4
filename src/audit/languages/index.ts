import type { Language } from '../code/tokens.ts';
import { csharp } from './csharp.ts';
import { go } from './go.ts';
import { java } from './java.ts';
import { javascript } from './javascript.ts';
import type { LanguageSpec } from './language.ts';
import { php } from './php.ts';
import { python } from './python.ts';
import { ruby } from './ruby.ts';
import { rust } from './rust.ts';

export const LANGUAGES: Record<Language, LanguageSpec> = { js: javascript, python, go, java, ruby, rust, csharp, php };
