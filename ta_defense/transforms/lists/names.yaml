# Beside TextAttack's lists of countries, American cities and people's names.
city: [
  Amsterdam, Athens, Baghdad, Bangkok, Barcelona, Beijing, Beirut, Berlin, Brussels, Buenos Aires,
  Delhi, Dublin, Geneva, Havana, Hong Kong, Istanbul, Jakarta, Jerusalem, Kabul, Lisbon, London,
  Madrid, Manila, Melbourne, Montreal, Moscow, Mumbai, New York, Oslo, Paris, Prague, Rome, Seoul,
  Shanghai, Stockholm, Sydney, Taipei, Tehran, Tokyo, Toronto, Venice, Vienna, Warsaw,
]
organisation: [
  Airbus, Boeing, Chrysler, Cisco, Citigroup, Disney, DreamWorks, Facebook, General Motors, Google,
  Honda, Intel, Microsoft, Miramax, Motorola, Netflix, Nike, Nokia, Pfizer, Pixar, Reuters,
  Samsung, Siemens, Sony, Toyota, Verizon, Volkswagen, Walmart, Yahoo,
]
africa:
  country: [
    Algeria, Angola, Benin, Botswana, Cameroon, Egypt, Ethiopia, Gabon, Ghana, Kenya, Malawi, Mali,
    Morocco, Mozambique, Namibia, Nigeria, Rwanda, Senegal, Tanzania, Tunisia, Uganda, Zambia,
  ]
  city: [
    Abidjan, Accra, Addis Ababa, Algiers, Bamako, Cairo, Dakar, Durban, Harare, Kampala, Kigali,
    Kinshasa, Lagos, Luanda, Lusaka, Maputo, Mombasa, Nairobi, Rabat, Tunis,
  ]
# Too many people have these for one of them alone to name a person in film_people.yaml.
shared_last_names: [
  Allen, Anderson, Cameron, Douglas, Gibson, Hopkins, Howard, Jackson, Jones, Lawrence, Lee, Lopez,
  Lucas, Moore, Murphy, Roberts, Scott, Washington, Williams, Wilson,
]
