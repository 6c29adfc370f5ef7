"""Patterns for loading indicators, mount points and page furniture. The in-page probe runs them as JavaScript too."""

PATTERNS = {
    "words": (
        r"\b(?:loading|please wait|one moment|just a moment|hold on|hang tight|fetching|processing|preparing"
        r"|running|waiting|generating|searching|connecting|initiali[sz]ing|redirecting|calculating"
        r"|checking your|verifying"
        r"|wird geladen|werden geladen|laden|lädt|bitte warten|chargement|patiente[rz]|cargando|espere|carregando"
        r"|a carregar|aguarde|caricamento|attendere|even geduld|laddar|laster|indlæser|ladataan|adowanie"
        r"|wczytywanie|načítání|načítava|betöltés|se încarcă|yükleniyor|memuat|inapakia|učitavanje|nalaganje)"
        r"|đang tải|загру[зж]|подождите|завантаж|зарежд|φόρτωση|読み込み|読込中|ロード中|お待ちください|加载|載入"
        r"|請稍|请稍"
        r"|로딩|로드 중|불러오는|التحميل|تحميل|بارگذاری|טוען|लोड हो|লোড হচ্ছে|กำลังโหลด"
    ),
    "ellipsis": r"(?:\.\.\.|…|・・・)$",
    # In a class or an id. `lazy-loading` and `loading-done` describe something that is no placeholder.
    "names": r"skeleton|shimmer|spinner|throbber|animate-(?:pulse|spin)\b"
    r"|(?:^|[\s_-])(?:pre)?load(?:ing|er)(?:$|[\s_-])",
    "falseNames": r"lazy|loaded|done|complete|finished|hidden|hide|inactive|no-|not-|image|img|photo|video|player",
    "mounts": (
        "#root, #app, #__next, #__nuxt, #___gatsby, #svelte, #q-app, #react-root, #app-root, #mount, app-root, "
        "[ng-app], [ng-view], [ui-view], router-view, main, [role=main]"
    ),
    # The furniture around a page's own content.
    "chrome": (
        "nav, aside, footer, header:not(main *, article *), [role=navigation], [role=banner], [role=contentinfo], "
        "[role=complementary], [role=search], [role=dialog], #header, #footer, #nav, #menu, #sidebar, .navbar, "
        "div.footer, div.sidebar, div.menu, div.nav, div[id*=cookie], div[class*=cookie], "
        "#onetrust-consent-sdk, #CybotCookiebotDialog, #didomi-host, #usercentrics-root, #cmplz-cookiebanner-container"
    ),
    "adverts": r"(?:^|[\s_-])(?:ads?|adv|advert\w*|adslot|adunit|dfp|gpt|banner|sponsor\w*|taboola)(?:$|[\s_\d-])",
    "writes": (
        r"\.(?:innerHTML|outerHTML|textContent|innerText)\s*\+?=(?!=)|\.insertAdjacent(?:HTML|Text)\(|\.replaceChildren\("
        r"|\.replaceWith\(|\.createTextNode\(|\.(?:html|text)\([^)]|\.insertRow\(|\.cloneNode\(|\.attachShadow\("
    ),
}
