export const slug = (title) => title.toLowerCase().replace(/\W/g, '-');

export const isOverdue = ({ due }, now = new Date()) => due !== null && new Date(due) < now;

export const escapeHtml = (text) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
