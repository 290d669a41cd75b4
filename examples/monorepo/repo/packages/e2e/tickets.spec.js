import { expect, test } from '@playwright/test';

test('a signed-in user sees the tickets', async ({ page }) => {
  await page.goto('/');
  await page.getByRole('textbox').fill('tester');
  await page.getByRole('button', { name: 'Sign in' }).click();
  await expect(page.getByRole('listitem').first()).toHaveText('The printer is on fire');
});
