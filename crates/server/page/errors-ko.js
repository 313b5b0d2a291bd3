// What each of the server's error codes means, in Korean.

/** @type {Record<string, string>} */
const errors = {
  administrator_only: "관리자만 할 수 있습니다.",
  cancelled: "서버가 종료되는 중입니다. 다시 시도하세요.",
  content_policy_violation: "모델 제공자의 정책에 따라 거절되었습니다.",
  context_length_exceeded: "내용이 너무 길어 모델이 받을 수 없습니다.",
  conversation_busy: "이 대화에서 다른 답변을 만드는 중입니다.",
  daily_limit_exceeded: "오늘의 사용 한도에 이르렀습니다.",
  internal_error: "서버에 오류가 났습니다.",
  invalid_export: "내보낸 파일을 읽을 수 없어 아무것도 가져오지 않았습니다.",
  invalid_value: "입력한 값이 올바르지 않습니다.",
  model_has_no_price: "가격을 모르는 모델은 비용 한도가 있는 키로 쓸 수 없습니다.",
  model_not_found: "그런 모델이 없습니다.",
  name_taken: "이미 쓰고 있는 이름입니다.",
  not_found: "찾을 수 없습니다.",
  nothing_to_answer: "읽을 수 있는 내용이 없습니다.",
  provider_error: "모델 제공자에서 오류가 났습니다.",
  provider_rate_limited: "모델 제공자의 사용 한도에 걸렸습니다.",
  provider_refused: "모델 제공자가 요청을 거절했습니다.",
  provider_unavailable: "모델 제공자에 연결할 수 없습니다. 잠시 뒤에 다시 시도하세요.",
  rate_limit_exceeded: "요청이 너무 잦습니다. 잠시 뒤에 다시 시도하세요.",
  request_timeout: "보내는 데 너무 오래 걸렸습니다.",
  request_too_large: "보낸 내용이 너무 큽니다.",
  schema_not_satisfied: "스키마에 맞는 값을 찾지 못했습니다.",
  server_busy: "서버가 바쁩니다. 잠시 뒤에 다시 시도하세요.",
  storage_full: "서버의 디스크가 가득 찼습니다.",
  storage_quota_exceeded: "저장 용량 한도를 넘습니다. 지난 대화를 지워 보세요.",
  storage_unavailable: "서버의 저장소가 응답하지 않습니다. 다시 시도하세요.",
  too_many_failed_logins: "로그인에 너무 여러 번 실패했습니다. 잠시 뒤에 다시 시도하세요.",
  turn_given_up: "답변이 도중에 취소되었습니다.",
  other: "서버가 요청을 처리하지 못했습니다.",
};

export default errors;
