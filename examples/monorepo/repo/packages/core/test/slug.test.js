import { expect, test } from 'vitest';
import { slug } from '../src/index.js';

test('joins words with hyphens', () => expect(slug('Reset my password')).toBe('reset-my-password'));

test('drops punctuation', () => expect(slug('Help, please')).toBe('help-please'));
