display_information:
  name: Damda
features:
  app_home:
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  bot_user:
    display_name: Damda
    always_online: true
  slash_commands:
    - command: /damda-new
      description: Start another conversation · 새 대화를 시작합니다
      usage_hint: "[name]"
    - command: /damda-model
      description: Show or change the model · 모델을 보거나 바꿉니다
      usage_hint: "[name]"
    - command: /damda-image
      description: Make a picture · 그림을 만듭니다
      usage_hint: "text"
    - command: /damda-voice
      description: Speak a text · 내용을 소리 내어 읽습니다
      usage_hint: "text"
    - command: /damda-why
      description: Show the last turn's report · 마지막 답변의 보고서를 봅니다
    - command: /damda-usage
      description: Show your tokens and cost · 토큰 사용량과 비용을 봅니다
    - command: /damda-memory
      description: Show what is remembered about you · 기억하고 있는 내용을 봅니다
      usage_hint: "[forget ID]"
    - command: /damda-remember
      description: Remember something for good · 내용을 모든 대화에서 기억합니다
      usage_hint: "text"
    - command: /damda-forget
      description: Delete this conversation · 이 대화를 삭제합니다
      usage_hint: "[yes]"
    - command: /damda-help
      description: List the commands · 명령어를 봅니다
oauth_config:
  scopes:
    bot:
      - channels:history
      - chat:write
      - commands
      - files:read
      - files:write
      - groups:history
      - im:history
      - im:read
      - mpim:history
      - users:read
settings:
  socket_mode_enabled: true
  event_subscriptions:
    bot_events:
      - message.channels
      - message.groups
      - message.im
      - message.mpim
