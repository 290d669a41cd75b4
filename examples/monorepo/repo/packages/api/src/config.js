export default {
  sessionMinutes: 60,
  resetSeconds: 30,
  inviteRole: 'guest',
  mailer: 'http://127.0.0.1:41025',
  uploads: '/tmp/uploads-Kq3xT9',
  released: 1767225600,
  archiveAfter: '500ms',
};
