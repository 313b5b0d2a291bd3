//! The words with which documents and schemas name things, and what each means.
//!
//! Spellings are in lower case, without accents or spaces. A spelling has one meaning.

macro_rules! terms {
    ($($term:ident: $spellings:literal,)+) => {
        /// One meaning, in any language.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Term {
            $($term,)+
        }

        impl Term {
            /// Whether this is its most general word, which it is named after.
            pub(crate) fn is_called(self, word: &str) -> bool {
                word.eq_ignore_ascii_case(match self {
                    $(Self::$term => stringify!($term),)+
                })
            }
        }

        pub(super) const SIMPLE: &[(&[Term], &str)] = &[$((&[Term::$term], $spellings),)+];
    };
}

terms! {
    // What sort of value it is.
    Number: "no nr num number numero nummer id ref reference code nbr 번호 코드 番号 号码 编号 号",
    Name: "name named called nom nombre nama title 이름 성명 명 명칭 제목 名 名称 姓名 氏名",
    Date: "date dated day datum fecha data tarikh tanggal tgl when 날짜 일자 일시 일 언제 년월일 \
           며칠 日付 日期 日時 日",
    Time: "time zeit uhrzeit heure hora masa waktu whattime 시간 시각 몇시 时间 時間 時刻",
    Amount: "amount amt amnt value betrag montant importe importo amaun howmuch 금액 액 가액 얼마 \
             金額 金额",
    Place: "station airport city stop place location terminal where bahnhof gare 역 공항 지 어디 \
            터미널 정류장",
    Type: "type kind method mode means category 종류 구분 수단 방법",

    // Sums of money.
    Total: "total ttl tot sum summe gesamt gesamtbetrag gesamtsumme totale totaal totalt jumlah \
            suma 합계 총계 총액 총 총합 계 合計 合计 总计 總計 总额",
    Sub: "sub",
    Grand: "grand final overall besar keseluruhan general 최종",
    Net: "net nett bersih",
    Gross: "gross",
    Due: "due pleasepay payable owed owing topay payby outstanding zuzahlen apayer apagar tebetalen fallig \
          zahlbar echeance 기한 납기 마감",
    Balance: "balance bal baki remaining solde restbetrag 잔액 잔금",
    Paid: "paid pay payment pmt spent spend charged bayar bayaran pembayaran bezahlt zahlung paye \
           paiement pago 결제 지불 납부 수납 수납금 영수 냈 썼 支払 支付",
    Cash: "cash tunai bar especes efectivo contanti 현금 現金 现金",
    Tendered: "tendered tender tend received given gegeben diterima 받은 받은돈 お預り お預かり 預り",
    Change: "change chg kembali kembalian ruckgeld zuruck rendu monnaie cambio resto 거스름돈 \
             거스름 잔돈 お釣り お釣 釣銭 おつり 找零",
    Card: "card visa mastercard master amex credit debit eftpos karte carte tarjeta kad 카드 신용 \
           체크 クレジット 刷卡",
    Deposit: "deposit prepaid prepayment downpayment advance retainer anzahlung acompte 선금 계약금 선수금",
    Tax: "tax taxes vat gst sst hst pst mwst ust tva iva btw ppn pajak cukai pb1 salestax \
          umsatzsteuer mehrwertsteuer 부가세 부가가치세 세액 세금 消費税 内税 外税 税额 税",
    Taxable: "taxable exempt zerorated supplies supply 과세 면세 과세물품 면세물품 対象",
    Including: "incl inc including inclusive included includes include with inkl termasuk 포함 込",
    Excluding: "excl exc ex excluding exclusive excluded exclude without before exkl ohne 제외 \
                별도 抜",
    After: "after 후",
    Rounding: "rounding round rounded rnd adj adjustment adjust adjusted pembulatan 절사 단수",
    Discount: "discount disc saving saved coupon voucher promo promotion rebate rabatt remise \
               descuento sconto diskon 할인 에누리 쿠폰 値引 割引 优惠 折扣",
    Points: "point loyalty reward 포인트 적립 ポイント 积分",
    Tip: "tip gratuity trinkgeld 팁",
    Service: "service svc srv 봉사료 서비스",
    Fee: "fee charge surcharge 수수료 료",
    Shipping: "shipping delivery freight postage handling despatched dispatched shipped delivered versand lieferung \
               livraison 배송 배달 납품",
    Price: "price cost fare preis prix precio harga fahrpreis tarif 가격 요금 운임 값 価格 料金",
    Unit: "unit each per u",
    Rate: "rate percent percentage satz taux 율",
    Currency: "currency wahrung devise 통화 화폐",
    Summary: "summary analysis breakdown",

    // The things that are bought.
    Item: "item product article goods description desc details particulars line artikel position \
           pos bezeichnung beschreibung leistung designation 상품 품목 품명 메뉴 제품 내역 品名 商品",
    Quantity: "qty quantity count pcs qte quantite menge anzahl cantidad kuantiti hours hrs units \
               수량 개수 数量 点数",

    // Documents, and what they record.
    Invoice: "invoice inv bill rechnung facture factura fattura invois 청구서 인보이스 세금계산서 \
              계산서 명세서 거래명세서 請求書 发票",
    Receipt: "receipt rcpt slip resit beleg bon quittung kassenbon struk 영수증 전표 領収書 \
              領収証 レシート 收据 小票",
    Ticket: "ticket fahrkarte billet 티켓 승차권 입장권 탑승권",
    Document: "document doc photo picture image scan file page attachment 문서 사진 이미지 파일",
    Purchase: "purchase purchased bought buy sale sales sold transaction trans txn trn 구매 구입 \
               판매 거래 매출 샀 산 이용 お買上",
    Printing: "printed print 출력 인쇄",
    Issue: "issue issued created ausgestellt emission 발행 발급 발권 작성 発行",
    Order: "order po purchaseorder bestellung commande auftrag 주문 발주 注文",
    Approval: "approval approved auth authorization authorisation 승인",
    Booking: "booking reservation confirmation booked buchung 예약 예매",
    Account: "account acct konto 계좌",
    Registration: "registration reg 등록",
    Expiry: "expiry expires expire expiration exp valid until till deadline gultig 유효 만료 까지 이내",
    Refund: "refund return exchange warranty 환불 교환 반품",
    Period: "period 기간",
    Birth: "birth dob born 생년월일",
    Terms: "terms conditions 조건",

    // Who takes part.
    Merchant: "store shop merchant vendor seller supplier retailer business company issuer \
               restaurant cafe biller billfrom billedby soldby issuedby payee lieferant \
               fournisseur 상호 가맹점 매장 가게 업체 공급자 판매자 상점 식당 회사 점포 店名 店舗",
    Customer: "customer cust client buyer billto billedto soldto invoiceto invoicedto issuedto \
               recipient kunde 고객 구매자 공급받는자 수신 받는분 거래처",
    ShipTo: "shipto shippedto deliverto 배송지",
    Passenger: "passenger traveller traveler guest attendee holder pax reisender 승객 탑승객 탑승자",
    Cashier: "cashier clerk server operator staff servedby juruwang kasir 계산원 담당 캐셔 판매원",
    Representative: "representative 대표 대표자",
    Address: "address addr adresse anschrift alamat 주소 住所 地址",
    Phone: "phone tel telephone mobile ph telefon 전화 연락처 電話 电话",
    Fax: "fax 팩스",
    Email: "email mail 이메일",

    // Journeys and events.
    Departure: "from departure depart departs departing dep origin leave leaves von ab abfahrt \
                출발 승차 出発",
    Arrival: "to arrival arrive arrives arriving arr destination nach ankunft 도착 하차 목적지 到着",
    Travel: "travel journey trip reise 여행 운행",
    Boarding: "boarding board 탑승",
    Flight: "flight flt flug vol 항공편 편명",
    Train: "train zug 열차",
    Coach: "coach car carriage wagen voiture 호차",
    Seat: "seat sitz sitzplatz platz siege 좌석 座席",
    Row: "row reihe rang 열",
    Section: "section sec block zone 구역",
    Gate: "gate 탑승구 게이트",
    Platform: "platform track bay gleis 타는곳 승강장",
    Class: "class cabin klasse classe 등급",
    Event: "event show concert performance movie film screening 공연 영화 관람 상영 행사",
    Venue: "venue 장소 공연장",
    Screen: "screen auditorium 상영관",
    Start: "start starts begin begins entry entered 시작 입차",
    End: "end ends exit 종료 출차",
    Vehicle: "vehicle plate 차량",
    Table: "table tisch meja 테이블",
}

use Term::*;

/// Spellings that mean several terms at once, or nothing.
pub(super) const COMPOUND: &[(&[Term], &str)] = &[
    (
        &[Sub, Total],
        "subtotal subttl merchandise zwischensumme soustotal netto nettobetrag ht 소계 공급가액 \
                     공급가 小計 小计",
    ),
    (&[Total, Including, Tax], "ttc brutto bruttobetrag"),
    (
        &[Total, Due],
        "받을금액 받을돈 청구금액 청구액 결제대상금액 결제할금액 납부할금액 내실금액 내실돈 \
                     rechnungsbetrag endbetrag 应付 应收 請求金額 お会計",
    ),
    (&[Grand, Total], "실결제금액 총결제금액 实付"),
    (&[Total, Purchase], "총구매액 판매총액 판매금액 매출합계 판매합계 주문금액"),
    (&[Unit, Price], "uprice einzelpreis stuckpreis pu 단가 単価 单价"),
    (&[Invoice, Number], "rechnungsnummer rechnungsnr 청구번호"),
    (&[Invoice, Date], "rechnungsdatum 청구일"),
    (&[Due, Date], "falligkeitsdatum falligkeit zahlungsziel datelimite 지급기일"),
    (&[Customer, Number], "kundennummer kundennr"),
    (&[Order, Number], "bestellnummer bestellnr auftragsnummer"),
    (&[Shipping, Date], "lieferdatum leistungsdatum"),
    (&[Booking, Number], "pnr recordlocator"),
    (&[Tax, Number], "사업자번호 사업자등록번호 사업자 ustidnr steuernummer abn ein"),
    (&[Invoice], "taxinvoice"),
    (
        &[],
        "the a an of on in at for by is was are were be it its this that these your my our i we \
           you me what whats which who did do does can could please tell find give say says as \
           get got have has shown stated written if any s de du la le der des am und and \
           은 는 이 가 을 를 의 에 에서 야 요 예요 이에요 에요 인가요 입니까 인가 이야 나요 니 어 어요 뭐 무엇 \
           알려줘 알려주세요 주세요 좀 이거 여기 그 님 나왔 였 됐",
    ),
];
