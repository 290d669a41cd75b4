import { expect, test } from 'vitest';
import { escapeHtml } from '../src/index.js';

test('no tag survives', () => expect(escapeHtml('<b>')).toBe('&#60;b&#62;'));
