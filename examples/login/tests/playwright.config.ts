export default {
  reporter: 'line',
  use: {
    baseURL: 'http://localhost:3000',
    actionTimeout: 5000,
    launchOptions: { executablePath: process.env.CHROMIUM },
  },
};
