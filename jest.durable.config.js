import base from './jest.config.js';

export default { ...base, testMatch: ['<rootDir>/test/contract/durable/real.test.ts'], testPathIgnorePatterns: [] };
