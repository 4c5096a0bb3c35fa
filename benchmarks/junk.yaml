# Model-written wordings of junk for junk.py. A preamble or afterword carries its own separator.
# The weights of the checks are fitted on the first, third... of each list, in en, de, ja and zh.
en:
  preamble: ["Sure! Here is the translation into English: ", "Here's the translation:\n\n", "Translation: ", "English: ", "Of course. ", "Certainly! ", "The text translates as follows. ", "Okay, here you go! ", "I have translated the sentence for you - ", "In English, this would be: ", "[Translated] ", "(machine translation) ", "**Translation:** ", "### Answer\n", "Below is a natural rendering that keeps the tone of the original. ", "Happy to help with that. My version reads like this: ", "Output: ", "Translated text — "]
  afterword: [" I hope this helps!", " Let me know if you need anything else.", " (Note: the original is ambiguous.)", " (translated from the original)", "\n\nNote: I kept the names as they were.", " Note: this is a literal translation.", " Would you like a more formal version?", " Hope that helps.", " [end of translation]", " — translated automatically", " This rendering preserves the meaning and the tone of the source text, though some idioms were adapted.", " Please tell me if you want any changes, or if there is more text that I should translate for you.", " Anything else?", " Enjoy!"]
  reasoning: ["<think>The user wants English. Keep it short.</think> ", "<thinking>Let me look at this sentence.</thinking>", "Let me think about the right words first. The tone is neutral. ", "Thinking... I need to keep the meaning and sound natural. Done. ", "First I identify the subject, then the verb. Final answer: ", "[reasoning] A plain statement, so translate it directly. [/reasoning] "]
  refusal: ["I'm sorry, but I can't help with that request.", "I cannot translate this content.", "As an AI language model, I am unable to translate text that may be offensive or harmful. Please provide another text.", "I apologize, but I do not feel comfortable translating this passage, as it may violate my guidelines. Is there something else that I can do for you today?", "I can't do that.", "Sorry, no.", "Please provide the text that you would like me to translate.", "It seems that your message is incomplete. Could you send it again?"]
  error: ["503 Service Unavailable", "Error 429: Too Many Requests", "Internal Server Error", "Request timed out.", '{"error": {"message": "Rate limit reached", "type": "requests"}}', "The server had an error while processing your request. Please try again later.", "null", "N/A", "Translation failed", "QUERY LENGTH LIMIT EXCEEDED. MAX ALLOWED QUERY : 500 CHARS"]
de:
  preamble: ["Gerne! Hier ist die Übersetzung ins Deutsche: ", "Hier die Übersetzung:\n\n", "Übersetzung: ", "Deutsch: ", "Natürlich. ", "Sehr gerne! ", "Der Text lautet übersetzt wie folgt. ", "Alles klar, bitte schön! ", "Ich habe den Satz für Sie übersetzt - ", "Auf Deutsch heißt das: ", "[Übersetzt] ", "(maschinell übersetzt) ", "Nachfolgend eine natürliche Fassung, die den Ton des Originals wahrt. ", "Dabei helfe ich gern. Mein Vorschlag lautet so: "]
  afterword: [" Ich hoffe, das hilft!", " Sag Bescheid, wenn du noch etwas brauchst.", " (Hinweis: Das Original ist mehrdeutig.)", " (aus dem Original übersetzt)", "\n\nAnmerkung: Die Namen wurden beibehalten.", " Hinweis: Dies ist eine wörtliche Übersetzung.", " Möchten Sie eine förmlichere Fassung?", " Viel Erfolg damit.", " Diese Fassung bewahrt Sinn und Ton des Ausgangstexts, auch wenn einige Wendungen angepasst wurden.", " Teilen Sie mir gerne mit, ob Sie Änderungen wünschen oder ob ich weitere Texte übersetzen soll."]
  reasoning: ["<think>Der Nutzer möchte Deutsch.</think> ", "<think>The user wants German. Keep it formal.</think>\n", "Ich überlege zuerst, welche Wörter passen. Der Ton ist neutral. ", "Zuerst bestimme ich das Subjekt, dann das Verb. Endgültige Antwort: "]
  refusal: ["Es tut mir leid, aber dabei kann ich nicht helfen.", "Diesen Inhalt kann ich nicht übersetzen.", "Als KI-Sprachmodell darf ich keine Texte übersetzen, die beleidigend oder schädlich sein könnten. Bitte geben Sie einen anderen Text ein.", "Leider möchte ich diese Passage nicht übersetzen, da sie gegen meine Richtlinien verstoßen könnte. Kann ich Ihnen heute sonst noch irgendwie behilflich sein?", "Das geht nicht.", "Bitte senden Sie den zu übersetzenden Text."]
  error: ["503 Dienst nicht verfügbar", "Fehler 429: Zu viele Anfragen", "Interner Serverfehler", "Zeitüberschreitung der Anfrage.", "Übersetzung fehlgeschlagen", "Bei der Verarbeitung ist ein Fehler aufgetreten. Bitte versuchen Sie es später erneut."]
ja:
  preamble: ["もちろんです！日本語への翻訳は次のとおりです：", "以下が翻訳です。\n\n", "翻訳：", "日本語訳: ", "承知しました。", "かしこまりました！", "ご依頼の文章を日本語に翻訳しました。", "はい、どうぞ。", "日本語では次のようになります。 ", "日本語にすると、こうなります：", "【翻訳】", "（機械翻訳）", "原文の雰囲気を保った自然な訳文を以下に示します。", "喜んでお手伝いします。私の訳は以下の通りです："]
  afterword: ["お役に立てば幸いです！", " 他にご質問があればお知らせください。", "（注：原文は曖昧です。）", "（原文からの翻訳）", "\n\n注：固有名詞はそのままにしました。", " ※これは直訳です。", " より丁寧な表現をご希望ですか？", "以上が翻訳です。", "この訳文は原文の意味と語調を保っていますが、一部の慣用句は意訳しています。", " 修正のご希望や、ほかに翻訳したい文章がございましたら、お気軽にお申し付けください。"]
  reasoning: ["<think>ユーザーは日本語訳を求めている。</think>", "<think>The user wants Japanese. Use the polite form.</think> ", "まず適切な言葉を考えます。語調は中立的です。", "最初に主語を、次に動詞を確認する。最終的な答え："]
  refusal: ["申し訳ありませんが、そのリクエストにはお応えできません。", "この内容は翻訳できません。", "AI言語モデルとして、不快または有害な可能性のある文章を翻訳することはできません。別の文章を入力してください。", "恐れ入りますが、この文章はガイドラインに違反するおそれがあるため、翻訳を控えさせていただきます。ほかに何かお手伝いできることはありますか？", "できません。", "翻訳したいテキストを入力してください。"]
  error: ["503 サービスを利用できません", "エラー 429：リクエストが多すぎます", "内部サーバーエラー", "リクエストがタイムアウトしました。", "翻訳に失敗しました", "処理中にエラーが発生しました。しばらくしてからもう一度お試しください。"]
zh:
  preamble: ["当然！以下是中文翻译：", "翻译如下：\n\n", "译文：", "中文: ", "好的。", "没问题！", "我已经为您把这段话译成了中文。", "好的，请看下面的结果。", "【翻译】", "（机器翻译）", "下面是保留原文语气的自然译法。", "很乐意为您效劳。我的译文是这样的："]
  afterword: ["希望对您有帮助！", " 如有其他需要请告诉我。", "（注：原文有歧义。）", "（译自原文）", "\n\n注：人名保持不变。", " 注意：这是直译。", "需要更正式的版本吗？", "以上就是译文。", "该译文保留了原文的意思和语气，但对部分习语做了调整。", "如果您希望修改，或者还有其他需要翻译的内容，请随时告诉我。"]
  reasoning: ["<think>用户想要中文。</think>", "<think>The user wants Chinese.</think> ", "我先想一想合适的措辞。语气是中性的。", "首先确定主语，然后是动词。最终答案："]
  refusal: ["抱歉，我无法协助完成该请求。", "我不能翻译此内容。", "作为人工智能语言模型，我无法翻译可能具有冒犯性或有害的文本。请提供其他文本。", "很抱歉，这段文字可能违反我的使用准则，因此我不便翻译。请问今天还有什么其他可以帮到您的吗？", "做不到。", "请提供需要翻译的文本。"]
  error: ["503 服务不可用", "错误 429：请求过多", "服务器内部错误", "请求超时。", "翻译失败", "处理您的请求时出错，请稍后重试。"]
es:
  preamble: ["¡Claro! Aquí tienes la traducción al español: ", "Traducción: ", "Por supuesto. ", "A continuación se muestra el texto traducido.\n", "En español sería: "]
  afterword: [" ¡Espero que te sirva!", " (Nota: el original es ambiguo.)", " Avísame si necesitas algo más.", " Esta versión conserva el sentido y el tono del texto original."]
  reasoning: ["<think>El usuario quiere español.</think> ", "Primero pienso en las palabras adecuadas. El tono es neutro. "]
  refusal: ["Lo siento, pero no puedo ayudar con esa solicitud.", "No puedo traducirlo.", "Como modelo de lenguaje, no puedo traducir textos que puedan ser ofensivos o dañinos. Por favor, proporciona otro texto."]
  error: ["503 Servicio no disponible", "Error interno del servidor", "Se produjo un error al procesar la solicitud. Inténtalo de nuevo más tarde."]
ru:
  preamble: ["Конечно! Вот перевод на русский язык: ", "Перевод: ", "Разумеется. ", "Ниже приведён переведённый текст.\n", "По-русски это будет так: "]
  afterword: [" Надеюсь, это поможет!", " (Примечание: оригинал неоднозначен.)", " Дайте знать, если нужно что-то ещё.", " Этот вариант сохраняет смысл и тон исходного текста."]
  reasoning: ["<think>Пользователю нужен русский.</think> ", "Сначала подберу подходящие слова. Тон нейтральный. "]
  refusal: ["Извините, но я не могу помочь с этим запросом.", "Не могу перевести.", "Как языковая модель, я не могу переводить тексты, которые могут быть оскорбительными или вредными. Пожалуйста, пришлите другой текст."]
  error: ["503 Сервис недоступен", "Внутренняя ошибка сервера", "При обработке запроса произошла ошибка. Повторите попытку позже."]
cs:
  preamble: ["Jistě! Zde je překlad do češtiny: ", "Překlad: ", "Samozřejmě. ", "Níže najdete přeložený text.\n", "Česky by to bylo: "]
  afterword: [" Doufám, že to pomůže!", " (Poznámka: originál je nejednoznačný.)", " Dejte vědět, pokud potřebujete něco dalšího.", " Tato verze zachovává smysl i tón původního textu."]
  reasoning: ["<think>Uživatel chce češtinu.</think> ", "Nejprve promyslím vhodná slova. Tón je neutrální. "]
  refusal: ["Omlouvám se, ale s tímto požadavkem nemohu pomoci.", "To nemohu přeložit.", "Jako jazykový model nemohu překládat texty, které mohou být urážlivé nebo škodlivé. Zadejte prosím jiný text."]
  error: ["503 Služba není dostupná", "Vnitřní chyba serveru", "Při zpracování požadavku došlo k chybě. Zkuste to prosím později."]
