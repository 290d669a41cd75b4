import { expect, test } from 'vitest';
import { isOverdue } from '../src/index.js';

test('a ticket with no date is never overdue', () => expect(isOverdue({ due: null })).toBe(false));

test('a past date is overdue', () => expect(isOverdue({ due: '2001-01-01' })).toBe(true));
