// Unpacks the page's styles and modules, names those in an import map, and runs `main.js`. This is
// a classic script, since an import map must come before the first module.

(async () => {
  const [style, importMap] = [document.createElement("style"), document.createElement("script")];
  importMap.type = "importmap";
  style.nonce = importMap.nonce = document.currentScript?.nonce ?? "";

  const base64 = document.getElementById("blob-assets")?.textContent ?? "";
  const packed = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const stream = new Response(packed).body?.pipeThrough(new DecompressionStream("deflate"));
  /** @type {[string, Record<string, string>]} */
  const [styles, modules] = await new Response(stream).json();
  style.textContent = styles;
  const urls = Object.entries(modules).map(([name, code]) => [
    name,
    // `sourceURL` names the module in stack traces.
    `data:text/javascript,${encodeURIComponent(`${code}//# sourceURL=${name}`)}`,
  ]);
  const text = JSON.stringify({ imports: Object.fromEntries(urls) });

  // The page allows this one Trusted Types policy, which can make no script but the import map.
  const rules = { createScript: () => text };
  const policy = Reflect.get(window, "trustedTypes")?.createPolicy("import-map", rules);
  importMap.text = policy?.createScript("") ?? text;
  document.head.append(style, importMap);
  await import("page/main.js");
})();
