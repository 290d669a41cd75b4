import { expect, test } from '@playwright/test';

test('signs in', async ({ page }) => {
  await page.goto('/');
  await page.getByLabel('Email').fill('orders@tea.test');
  await page.getByLabel('Password').fill('oolong');
  await page.getByText('Sign in').click();
  await expect(page.getByRole('heading')).toHaveText('Welcome back');
});
