import base from './jest.config.js';

export default { ...base, roots: ['<rootDir>/test/scenario/browser'], testPathIgnorePatterns: [] };
