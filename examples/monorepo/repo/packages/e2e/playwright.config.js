export default {
  reporter: 'list',
  use: { baseURL: 'http://localhost:3000', launchOptions: { executablePath: process.env.CHROMIUM } },
};
