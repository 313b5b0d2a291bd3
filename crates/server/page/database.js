// The browser's own database. It can hold files, which its other storage cannot.

/** `kept` is what outlasts a reload, and `shared` what another app has handed over. @typedef {"kept" | "shared"} Store */

/** @type {Promise<IDBDatabase> | undefined} */
let database;

/** @returns {Promise<IDBDatabase>} */
function open() {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open("damda");
    opening.onupgradeneeded = () => {
      opening.result.createObjectStore("kept", { keyPath: ["tab", "name"] });
      opening.result.createObjectStore("shared", { autoIncrement: true });
    };
    opening.onsuccess = () => resolve(opening.result);
    opening.onerror = () => reject(opening.error);
  });
}

/**
 * Gives the result of the request that `work` returns, once all of its work is stored.
 * @param {Store} store @param {(records: IDBObjectStore) => IDBRequest} work @returns {Promise<any>}
 */
export async function transact(store, work) {
  const transaction = (await (database ??= open())).transaction(store, "readwrite");
  const request = work(transaction.objectStore(store));
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error);
  });
}
